package kinds

// Box is what an agent's input box holds.
type Box string

// The states of the box. A dim suggestion counts as empty, and our text with
// anything else as a draft.
const (
	NoBox    Box = ""
	EmptyBox Box = "empty"
	OurText  Box = "ours"
	Draft    Box = "draft"
)

// Dialog is a question that takes the keyboard.
type Dialog string

// The kinds of dialog.
const (
	NoDialog       Dialog = ""
	LoginDialog    Dialog = "login"
	QuestionDialog Dialog = "question"
	OtherDialog    Dialog = "other"
)

// PermissionPrompt is a dialog that asks leave for one tool call. It is zero for
// any other, and for one whose options are not understood.
type PermissionPrompt struct {
	Question string
	// Subject is the part of it that quotes the call, if any.
	Subject string
	// Allow and Deny are the keys that answer it for this call alone.
	Allow, Deny string
}

// Status is what an agent says of itself. It goes stale when the agent freezes.
type Status string

// The statuses.
const (
	NoStatus   Status = ""
	StatusIdle Status = "idle"
	StatusBusy Status = "busy"
)

// Screen is a reading of an agent's pane.
type Screen struct {
	// Blank is set when nothing at all is drawn.
	Blank  bool   `json:"blank,omitempty"`
	Box    Box    `json:"box,omitempty"`
	Dialog Dialog `json:"dialog,omitempty"`
	// Working is set when the screen itself shows a turn under way.
	Working bool   `json:"working,omitempty"`
	Status  Status `json:"status,omitempty"`
	// Retrying is "k/N" while the agent repeats a request.
	Retrying string `json:"retrying,omitempty"`
	// Tokens is the turn's token count, as shown.
	Tokens string `json:"tokens,omitempty"`
	// LoggedOut is set when the last thing shown is the agent's own login error.
	LoggedOut bool `json:"loggedOut,omitempty"`

	Permission PermissionPrompt `json:"-"`
	Session    Session          `json:"-"`
	Text       string           `json:"-"`
}
