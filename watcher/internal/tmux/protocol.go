package tmux

import "strings"

// endOfReply is printed after each request. A request may hold any number of
// commands, and tmux skips the rest after one fails, so blocks cannot be counted.
const endOfReply = "rouse-end-of-reply"

// reply is what one request printed, a block of lines for each command.
type reply struct {
	blocks [][]string
	err    error
}

// decoder turns a control-mode client's output into replies and notices.
type decoder struct {
	onReply  func(reply)
	onOutput func(PaneID)
	// onLayout is told when windows or clients come, go or change.
	onLayout func()

	// guard is the time, number and flags of the open block. Only a line that
	// repeats them closes it, since a captured screen may say "%end" too.
	guard   string
	block   []string
	pending reply
}

func (d *decoder) feed(line string) {
	word, rest, _ := strings.Cut(line, " ")
	if d.guard != "" {
		if rest == d.guard && (word == "%end" || word == "%error") {
			d.closeBlock(word == "%error")
		} else {
			d.block = append(d.block, line)
		}
		return
	}
	switch word {
	case "%begin":
		d.guard = rest
	case "%output":
		pane, _, _ := strings.Cut(rest, " ")
		d.onOutput(PaneID(pane))
	case "%window-close", "%unlinked-window-close", "%layout-change", "%client-detached":
		d.onLayout()
	}
}

func (d *decoder) closeBlock(failed bool) {
	block, ours := d.block, strings.HasSuffix(d.guard, " 1")
	d.guard, d.block = "", nil
	switch {
	case !ours:
		// The attach itself, or one of the user's hooks.
	case failed:
		d.pending.err = failure(strings.Join(block, "; "))
	case len(block) == 1 && block[0] == endOfReply:
		d.onReply(d.pending)
		d.pending = reply{}
	case len(block) > 0:
		d.pending.blocks = append(d.pending.blocks, block)
	}
}
