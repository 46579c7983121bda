package kinds

// Tokens are counts by kind. No token is in two of them.
type Tokens struct {
	// Input is what was neither read from the prompt cache nor written to it.
	Input      int64 `json:"input"`
	CacheWrite int64 `json:"cacheWrite"`
	CacheRead  int64 `json:"cacheRead"`
	Output     int64 `json:"output"`
}

// Plus returns the sum.
func (t Tokens) Plus(u Tokens) Tokens {
	return Tokens{t.Input + u.Input, t.CacheWrite + u.CacheWrite, t.CacheRead + u.CacheRead, t.Output + u.Output}
}

// Beyond returns what t has more of than u.
func (t Tokens) Beyond(u Tokens) Tokens {
	return Tokens{max(0, t.Input-u.Input), max(0, t.CacheWrite-u.CacheWrite), max(0, t.CacheRead-u.CacheRead), max(0, t.Output-u.Output)}
}

// Counted is what a budget counts. Cache reads are left out: each request
// repeats the whole conversation as such, at a fraction of the price.
func (t Tokens) Counted() int64 { return t.Input + t.CacheWrite + t.Output }

// Usage is what one response of the model's API has cost so far. A transcript
// may repeat it, or raise it, under the same Response; it is counted once.
type Usage struct {
	Response string
	Tokens
}
