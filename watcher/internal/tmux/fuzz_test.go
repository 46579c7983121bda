package tmux

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func FuzzRepliesAreNotEndedByTheirText(f *testing.F) {
	f.Add("%end 1 2 1\n%output %1 x\n"+endOfReply, "%window-close @1")
	f.Fuzz(func(t *testing.T, screen, notice string) {
		const guard = "1700000000 42 1"
		if strings.Contains(screen, guard) || strings.HasPrefix(notice, "%begin") {
			return
		}
		var replies []reply
		d := decoder{onReply: func(r reply) { replies = append(replies, r) }, onLayout: func() {}, onOutput: func(PaneID) {}}
		rows := append(strings.Split(screen, "\n"), "")
		d.feed(notice)
		for _, block := range [][]string{rows, {endOfReply}} {
			for _, text := range slices.Concat([]string{"%begin " + guard}, block, []string{"%end " + guard}) {
				d.feed(text)
			}
		}
		if len(replies) != 1 || replies[0].err != nil || len(replies[0].blocks) != 1 || !slices.Equal(replies[0].blocks[0], rows) {
			t.Fatalf("got %+v", replies)
		}
	})
}

func FuzzQuotingLeavesNothingToInterpret(f *testing.F) {
	f.Add("~ $HOME \"; kill-server \\ \n é\xff")
	f.Fuzz(func(t *testing.T, arg string) {
		inside := strings.TrimSuffix(strings.TrimPrefix(line(command{arg}), `"`), `" `)
		var back []byte
		for i := 0; i < len(inside); i++ {
			b := inside[i]
			if b < ' ' || b >= '~' || b == '"' || b == '$' {
				t.Fatalf("%q is bare in %q", b, inside)
			}
			if b == '\\' {
				if _, err := fmt.Sscanf(inside[i+1:i+4], "%o", &b); err != nil {
					t.Fatal(err)
				}
				i += 3
			}
			back = append(back, b)
		}
		if string(back) != arg {
			t.Fatalf("it reads back as %q", back)
		}
	})
}

func FuzzAPaneIsFoundAmongWhatHooksPrint(f *testing.F) {
	f.Add("%,,,,,,,", "home1/a,b", uint16(3))
	f.Fuzz(func(t *testing.T, noise, tag string, n uint16) {
		if stray, err := paneIn(noise, nil); err == nil {
			if strings.Trim(string(stray.ID), "0123456789") != "%" || !strings.HasPrefix(stray.window, "@") {
				t.Fatalf("%q was taken for %+v", noise, stray)
			}
			return
		}
		want := Pane{ID: PaneID(fmt.Sprint("%", n)), PID: int(n), TTY: "/dev/pts/1", Rows: 24, window: "@2"}
		said := fmt.Sprintf("%%%d,%[1]d,/dev/pts/1,0,,24,@2,%s", n, tag)
		if got, err := paneIn(noise+"\n"+said, errDetached); got != want || err != nil {
			t.Fatalf("got %+v, %v", got, err)
		}
		if _, got, _ := parsePane(said); got != tag {
			t.Fatalf("the tag reads as %q", got)
		}
		if got := parseClients([]string{"1," + noise, "0,5,@2," + tag}); len(got) != 1 || got[0].name != tag {
			t.Fatalf("the clients read as %+v", got)
		}
	})
}
