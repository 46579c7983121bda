package model

import (
	"encoding/json"
	"slices"
	"strings"
	"time"
)

// Request is one call that an agent made for its conversation.
type Request struct {
	// Seq counts the requests before this one.
	Seq int `json:"seq"`
	// At is when its head arrived.
	At       time.Time    `json:"at"`
	Session  string       `json:"session"`
	Messages Conversation `json:"messages"`
}

// Conversation is what the model is shown, oldest first.
type Conversation []Message

// Role says whose a message is.
type Role string

// The roles.
const (
	User      Role = "user"
	Assistant Role = "assistant"
)

// Message is one entry of a conversation, in the API's own form.
type Message struct {
	Role    Role    `json:"role"`
	Content Content `json:"content"`
}

// Content is a list of blocks. The API also allows a bare string for it.
type Content []Block

// UnmarshalJSON reads either form.
func (c *Content) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]Block)(c))
	}
	*c = Content{{Type: TextBlock}}
	return json.Unmarshal(data, &(*c)[0].Text)
}

// Text joins the text blocks.
func (c Content) Text() string {
	var texts []string
	for _, block := range c {
		if block.Type == TextBlock {
			texts = append(texts, block.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// BlockType says which fields of a Block are set.
type BlockType string

// The types of block.
const (
	TextBlock   BlockType = "text"
	CallBlock   BlockType = "tool_use"
	ResultBlock BlockType = "tool_result"
)

// Block is text, a tool call or a tool's result.
type Block struct {
	Type BlockType `json:"type"`
	Text string    `json:"text,omitempty"`

	ID    string          `json:"id,omitempty"`
	Name  string          `json:"name,omitempty"`
	Input json.RawMessage `json:"input,omitempty"`

	CallID  string  `json:"tool_use_id,omitempty"`
	Result  Content `json:"content,omitempty"`
	IsError bool    `json:"is_error,omitempty"`
}

// Command returns the command of a Bash call, and "" for any other block.
func (b Block) Command() string {
	var input bashInput
	if b.Type != CallBlock || json.Unmarshal(b.Input, &input) != nil {
		return ""
	}
	return input.Command
}

// IsPrompt reports whether a block of a user message was entered in the input
// box, and not added by the agent.
func (b Block) IsPrompt() bool {
	added := []string{"<system-reminder>", "[Request interrupted by user", "Continue from where you left off.", "<environment_context>"}
	return b.Type == TextBlock && !slices.ContainsFunc(added, func(prefix string) bool {
		return strings.HasPrefix(strings.TrimSpace(b.Text), prefix)
	})
}

// Prompts returns what was entered in the input box, oldest first.
func (c Conversation) Prompts() []string {
	var prompts []string
	for _, message := range c {
		for _, block := range message.Content {
			if message.Role == User && block.IsPrompt() {
				prompts = append(prompts, block.Text)
			}
		}
	}
	return prompts
}

// Prompt returns the newest prompt.
func (c Conversation) Prompt() string {
	prompts := c.Prompts()
	if len(prompts) == 0 {
		return ""
	}
	return prompts[len(prompts)-1]
}

// Commands returns the command of each Bash call, oldest first.
func (c Conversation) Commands() []string {
	var commands []string
	for _, message := range c {
		for _, block := range message.Content {
			if command := block.Command(); command != "" {
				commands = append(commands, command)
			}
		}
	}
	return commands
}

// Mentions reports whether any block holds text, whoever put it there.
func (c Conversation) Mentions(text string) bool {
	return slices.ContainsFunc(c, func(message Message) bool { return message.Content.Mentions(text) })
}

// Mentions reports whether any block, or any result in one, holds text.
func (c Content) Mentions(text string) bool {
	return slices.ContainsFunc(c, func(block Block) bool {
		return strings.Contains(block.Text, text) || block.Result.Mentions(text)
	})
}

// Asks matches a request whose newest prompt holds text.
func Asks(text string) func(Request) bool {
	return func(request Request) bool { return strings.Contains(request.Messages.Prompt(), text) }
}
