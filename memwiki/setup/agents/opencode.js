// `memwiki install --hooks` rewrites this file. To change it, delete this line first.
import { execFile } from "node:child_process";

const MEMWIKI = ["memwiki"];

export const Memwiki = async ({ client, directory }) => {
  const subagents = new Set();
  // By session: why it is to get the brief, or "" once it has it.
  const due = new Map();

  const hook = (event, input) =>
    new Promise((resolve) => {
      const [program, ...words] = [...MEMWIKI, "hook", event];
      const child = execFile(program, words, { timeout: 30000 }, (_, out) => {
        try {
          const { hookSpecificOutput, systemMessage: message } = JSON.parse(out);
          resolve(hookSpecificOutput.additionalContext);
          const body = { message, variant: "info", duration: 10000 };
          if (message) client.tui.showToast({ body }).catch(() => {});
        } catch {
          resolve("");
        }
      });
      child.stdin?.on("error", () => {});
      child.stdin?.end(JSON.stringify({ client: "opencode", cwd: directory, ...input }));
    });

  return {
    config: async (config) => {
      config.mcp ??= {};
      config.mcp.memwiki ??= { type: "local", command: [...MEMWIKI, "mcp"] };
    },
    event: async ({ event: { type, properties } }) => {
      if (type === "session.created" && properties.info.parentID) subagents.add(properties.info.id);
      if (type === "session.compacted") due.set(properties.sessionID, "compact");
    },
    "chat.message": async ({ sessionID: session_id }, { message, parts }) => {
      const source = due.get(session_id) ?? "resume";
      const start = subagents.has(session_id) ? "subagent-start" : "session-start";
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      const prompt = typed.map((part) => part.text).join("\n");
      due.set(session_id, "");
      const told = [
        source && (await hook(start, { session_id, source })),
        !subagents.has(session_id) && (await hook("prompt", { session_id, prompt })),
      ];
      const text = told.filter(Boolean).join("\n\n");
      if (text && parts.length) {
        const ids = { id: `${parts.at(-1).id}m`, sessionID: session_id, messageID: message.id };
        parts.push({ ...ids, type: "text", synthetic: true, text });
      }
    },
    dispose: async () => {
      const own = [...due.keys()].filter((id) => !subagents.has(id));
      await Promise.all(own.map((session_id) => hook("session-end", { session_id })));
    },
  };
};
