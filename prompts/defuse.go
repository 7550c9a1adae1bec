package prompts

// Defuse breaks the chat-template control tokens in untrusted text with
// schema.DefuseMark, for a message that no Prompt has built.
func Defuse(text string) string { return defuse(text) }
