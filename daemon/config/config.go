// Package config reads rouse's settings: the environment over the file over
// the defaults.
//
// The tagged fields in this file are the one table of keys. Defaults, parsing,
// the reference page and the schema all follow from them:
//
//	key      the name within its section
//	default  as a user would write it
//	env      the variable that overrides the file
//	zero     "ok" if a number or a duration may be 0
//	doc      what it does
package config

import "time"

// Config is the effective settings.
type Config struct {
	Monitor    Monitor    `key:"monitor"`
	Alerts     Alerts     `key:"alerts"`
	Delegation Delegation `key:"delegation"`
	NATS       NATS       `key:"nats"`
	Workflows  Workflows  `key:"workflows"`
	Metrics    Metrics    `key:"metrics"`
	Budget     Budget     `key:"budget"`
	Telegram   Telegram   `key:"telegram"`
	// The user names the keys of these sections.
	Accounts Accounts
	Generic  []*Program

	// Warnings are the findings of the start-up checks, for the watcher to log.
	Warnings []string
	// Saved is when the file was last written; zero with no file.
	Saved time.Time

	file    string
	sources map[string]Source
}

// Metrics is the settings of the one network port that rouse can open.
type Metrics struct {
	Listen Address `key:"listen" doc:"Where the watcher serves /metrics, as HOST:PORT. A port alone means 127.0.0.1. Nothing listens without it."`
}

// Budget limits the tokens of each agent that the user started, with its children.
type Budget struct {
	Tokens int           `key:"tokens" default:"0" zero:"ok" doc:"The input, cache-write and output tokens within one period at which an agent is suspended. 0 sets no budget."`
	Period time.Duration `key:"period_seconds" default:"86400" doc:"How far back the budget counts."`
}

// Delegation is the settings of child agents.
type Delegation struct {
	MaxChildren int  `key:"max_children" default:"4" doc:"How many children of one parent work at once. Further tasks wait their turn."`
	MCP         bool `key:"mcp" default:"true" doc:"Offer rouse's MCP tools to each agent that it starts."`
}

// Monitor is the settings of emits and of the watcher.
type Monitor struct {
	EmitCommand           string        `key:"emit_command" doc:"A shell command whose output is pasted to the agent when it changes. Emits are off without it."`
	Interval              time.Duration `key:"interval_seconds" default:"60" doc:"How often the emit command runs."`
	FullStateEmitInterval time.Duration `key:"full_state_emit_interval_seconds" default:"600" doc:"Unchanged output is pasted again at the first multiple of this that covers the safety floor."`
	AgentDeadThreshold    int           `key:"agent_dead_threshold" default:"3" doc:"Failed pastes or missing-window readings in a row before a respawn."`
	FullState             FullState     `key:"full_state"`
	Watcher               Watcher       `key:"watcher"`

	// FullStateHeartbeat is how often unchanged output is pasted in effect.
	FullStateHeartbeat time.Duration
}

// FullState limits how often unchanged output is pasted.
type FullState struct {
	SafetyFloor time.Duration `key:"safety_floor_seconds" default:"900" zero:"ok" doc:"The least time between two pastes of unchanged output."`
}

// Watcher is the thresholds of the liveness rules.
type Watcher struct {
	Grace           time.Duration `key:"paste_response_grace_seconds" env:"MONITOR_ORCH_PASTE_RESPONSE_GRACE_S" default:"120" doc:"How long an agent has to react to a paste before it is suspected."`
	UnstickWindow   time.Duration `key:"unstick_window_seconds" env:"MONITOR_ORCH_UNSTICK_WINDOW_S" default:"150" zero:"ok" doc:"How long a suspected agent is waited for before the one resubmit."`
	DeadThreshold   time.Duration `key:"orchestrator_dead_threshold_seconds" env:"MONITOR_ORCH_DEAD_THRESHOLD_S" default:"300" doc:"The age at which an unanswered paste brings a respawn. Emits may raise it."`
	StaleCeiling    time.Duration `key:"stale_paste_ceiling_seconds" env:"MONITOR_ORCH_STALE_PASTE_CEILING_S" default:"1800" doc:"The age from which a paste proves nothing."`
	FloorMargin     time.Duration `key:"dead_threshold_floor_margin_seconds" env:"MONITOR_ORCH_DEAD_THRESHOLD_FLOOR_MARGIN_S" default:"60" zero:"ok" doc:"How far above the longest gap between emits a raised dead threshold lies."`
	IdleOverrideMax int           `key:"idle_pane_override_max" env:"MONITOR_ORCH_IDLE_OVERRIDE_MAX" default:"5" zero:"ok" doc:"How many unanswered pastes an idle-looking pane is forgiven. 0 sets no bound."`
	LogThrottle     time.Duration `key:"liveness_log_throttle_seconds" env:"MONITOR_ORCH_LIVENESS_LOG_THROTTLE_S" default:"30" zero:"ok" doc:"The least time between two log records of one wait."`
	Cooldown        time.Duration `key:"orchestrator_fresh_spawn_cooldown_seconds" env:"MONITOR_ORCH_FRESH_SPAWN_COOLDOWN_S" default:"1800" zero:"ok" doc:"The least time between two respawns by the ladder."`

	DirectEvidence    bool          `key:"direct_evidence" default:"true" doc:"Judge by the process, terminal and transcript too. Off leaves exit detection and the ladder."`
	Frozen            time.Duration `key:"frozen_seconds" default:"20" doc:"How long input may lie unread on a silent agent's terminal."`
	TurnHung          time.Duration `key:"turn_hung_seconds" default:"900" doc:"How long an open turn may make no progress."`
	LongToolCallAlert time.Duration `key:"long_tool_call_alert_seconds" default:"3600" doc:"How long a tool call runs before an alert. It is never cut."`

	AuthHoldMax       time.Duration `key:"auth_hold_max_seconds" default:"7200" zero:"ok" doc:"The longest hold for a login dialog."`
	AuthExpiredMax    time.Duration `key:"auth_expired_max_seconds" default:"7200" zero:"ok" doc:"The longest hold for a logged-out error on the screen."`
	TurnFailureGate   time.Duration `key:"turn_failure_gate_seconds" default:"600" zero:"ok" doc:"The hold after each turn that fails on authentication."`
	AuthTrial         time.Duration `key:"auth_trial_seconds" default:"600" doc:"How often one agent tries again while logins fail."`
	OnDialog          DialogPolicy  `key:"on_dialog" default:"wait" doc:"What to do when a question dialog holds up a message: wait, or dismiss it after the grace period."`
	PersonActive      time.Duration `key:"person_active_seconds" default:"10" zero:"ok" doc:"How long nothing is pasted after a person's keystroke."`
	DialogAlert       time.Duration `key:"dialog_alert_seconds" default:"60" zero:"ok" doc:"How long a dialog is up before an alert."`
	BlockedQueueAlert time.Duration `key:"blocked_queue_alert_seconds" default:"600" zero:"ok" doc:"How long a person or a draft holds up the queue before an alert."`

	ReceiptWait  time.Duration `key:"receipt_wait_seconds" default:"5" doc:"How long an idle agent may show no trace of a paste before it is pasted again."`
	StartTimeout time.Duration `key:"start_timeout_seconds" default:"120" doc:"How long an agent may take to become ready."`
	TermGrace    time.Duration `key:"term_grace_seconds" default:"3" zero:"ok" doc:"The time between SIGTERM and SIGKILL."`
	Backoff      time.Duration `key:"backoff_seconds" default:"1" doc:"The first wait after a failed start."`
	BackoffMax   time.Duration `key:"backoff_max_seconds" default:"300" doc:"The longest wait between failed starts."`
	RetryBackoff time.Duration `key:"retry_backoff_seconds" default:"10" doc:"The first wait before a turn that failed for a passing reason is continued."`

	APIHold APIHold `key:"api_hold"`
}

// APIHold is the hold while the model's API cannot be reached.
type APIHold struct {
	MaxHold time.Duration `key:"max_hold_seconds" default:"43200" zero:"ok" doc:"The longest hold for an unreachable API."`
	Probe   time.Duration `key:"probe_seconds" default:"5" doc:"How often the API is probed during that hold."`
}

// Alerts is where alerts go, besides the record and the bell.
type Alerts struct {
	Command  Secret        `key:"command" doc:"A shell command to run for each alert."`
	Timeout  time.Duration `key:"timeout_seconds" default:"10" doc:"The time limit of one attempt on one channel."`
	Retry    time.Duration `key:"retry_seconds" default:"5" doc:"The wait after a channel's first failure. It doubles with each further one."`
	RetryMax time.Duration `key:"retry_max_seconds" default:"900" doc:"The longest such wait, unless the service asks for more."`
	GiveUp   time.Duration `key:"give_up_seconds" default:"86400" doc:"How long after its end an alert is still worth sending."`

	Ntfy      Ntfy      `key:"ntfy"`
	Webhook   Webhook   `key:"webhook"`
	GitHub    GitHub    `key:"github"`
	Heartbeat Heartbeat `key:"heartbeat"`
}

// Ntfy is the push channel.
type Ntfy struct {
	URL   SecretURL `key:"url" doc:"The address of an ntfy topic."`
	Token Token     `key:"token" env:"ROUSE_NTFY_TOKEN" doc:"An access token, if the topic needs one."`
}

// Webhook is the channel that posts JSON.
type Webhook struct {
	URL   SecretURL `key:"url" doc:"Where to post each alert as JSON."`
	Token Token     `key:"token" env:"ROUSE_WEBHOOK_TOKEN" doc:"A bearer token, if the receiver needs one."`
}

// GitHub is the channel that keeps an issue for each alert.
type GitHub struct {
	Repo   Repo  `key:"repo" doc:"The repository that gets an issue for each alert, as owner/name."`
	Token  Token `key:"token" env:"ROUSE_GITHUB_TOKEN" doc:"A token that may read and write its issues."`
	APIURL URL   `key:"api_url" default:"https://api.github.com" doc:"The REST API's address, which differs for GitHub Enterprise."`
}

// Heartbeat is the ping whose absence tells an outside service that this host
// cannot alert.
type Heartbeat struct {
	URL      SecretURL     `key:"url" doc:"An address to request for as long as the watcher is at work."`
	Interval time.Duration `key:"interval_seconds" default:"60" doc:"How often to request it."`
}

// Telegram is the bot that chats reach agents through.
type Telegram struct {
	Token  BotToken `key:"token" env:"ROUSE_TELEGRAM_TOKEN" doc:"The bot's token, from BotFather. Telegram is off without it."`
	Alerts bool     `key:"alerts" default:"true" doc:"Send alerts to each owner's private chat."`
	APIURL URL      `key:"api_url" default:"https://api.telegram.org" doc:"The Bot API's address, which differs for a server of your own."`
}

// Workflows is the settings of the workflow engine. The daemon reads them as it starts.
type Workflows struct {
	Enabled bool `key:"enabled" default:"true" doc:"Off refuses new workflows, and ends unfinished ones as failed when the daemon next starts."`
}
