export { chatCompletions } from "./chat/chat-completions.js";
export { anthropicMessages } from "./messages/anthropic-messages.js";
