import json

import anthropic
import openai
import pytest

from tests.live.llama import MODEL, running_llama
from tests.proxied import conversation_files, running_proxy, stored

pytestmark = pytest.mark.live

KEY = "plain-client-key-0451"


def ask_openai(url, asked, *, streamed):
    with openai.OpenAI(base_url=f"{url}/v1", api_key=KEY, max_retries=0) as client:
        if not streamed:
            return client.chat.completions.create(**asked).choices[0].message.content
        chunks = client.chat.completions.create(**asked, stream=True)
        return "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)


def ask_anthropic(url, asked, *, streamed):
    with anthropic.Anthropic(base_url=url, api_key=KEY, max_retries=0) as client:
        if not streamed:
            return client.messages.create(**asked).content[0].text
        with client.messages.stream(**asked) as stream:
            return stream.get_final_text()


def test_official_clients_talk_to_llama_cpp_through_the_proxy(project, tmp_path):
    project.run("remember", "The shop's mascot is a heron named Quill", "--pin")
    prompts, answers = [], []
    with running_llama(tmp_path / "llama") as server, running_proxy(project.root, server) as url:
        for ask in (ask_openai, ask_anthropic):
            asked = {"model": MODEL, "max_tokens": 8, "messages": []}
            asked["extra_body"] = {"temperature": 0}  # by chance it may only repeat the context
            for streamed in (True, False):
                prompts.append(f"Who is the mascot? This is question {len(prompts)}.")
                asked["messages"].append({"role": "user", "content": prompts[-1]})
                answers.append(ask(url, asked, streamed=streamed))
                asked["messages"].append({"role": "assistant", "content": answers[-1]})

        def prompt_tokens(base):
            with openai.OpenAI(base_url=base, api_key=KEY) as client:
                assert [model.id for model in client.models.list()] == [MODEL]
                hello = [{"role": "user", "content": "Hello"}]
                done = client.chat.completions.create(model=MODEL, max_tokens=1, messages=hello)
                return done.usage.prompt_tokens

        assert prompt_tokens(f"{url}/v1") > prompt_tokens(server) + 20
    kept = stored(project)
    assert [kept.count(prompt) for prompt in prompts] == [1] * 4
    for answer in answers:  # the model may say anything, and it is stored as JSON
        assert json.dumps(answer.split()[0])[1:-1] in kept
    assert len(conversation_files(project)) == 3
    assert "memwiki-context" not in kept
