package botapi_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"rouse/daemon/botapi"
	"rouse/daemon/botapi/botapitest"
	"rouse/daemon/config"
)

func FuzzSplitLosesOnlyBlanksAndEveryPartFits(f *testing.F) {
	for _, seed := range []string{"a", "😀", "a😀", "one line\n", "word ", " ", "\xff", "é"} {
		for _, times := range []uint16{1, 2048, 4096, 4097, 9000} {
			f.Add(seed, times)
		}
	}
	f.Fuzz(func(t *testing.T, seed string, times uint16) {
		text := strings.Repeat(seed[:min(len(seed), 40)], int(times))
		parts := botapi.Split(text)
		for _, part := range parts {
			if len(utf16.Encode([]rune(part))) > 4096 || !utf8.ValidString(part) || strings.TrimSpace(part) == "" {
				t.Fatalf("Telegram would refuse %q", part)
			}
		}
		solid := func(s string) string { return strings.Join(strings.Fields(s), "") }
		if solid(strings.Join(parts, "")) != solid(strings.ToValidUTF8(text, "\uFFFD")) {
			t.Fatal("text was lost")
		}
	})
}

func TestSplitFillsAMessageAndPrefersTheEndOfALine(t *testing.T) {
	line := strings.Repeat("word ", 600) + "\n"
	for text, first := range map[string]int{strings.Repeat("a", 4096): 4096, strings.Repeat("😀", 2049): 2048 * 4, line + line: len(line)} {
		if got := len(botapi.Split(text)[0]); got != first {
			t.Errorf("%.10q: the first part has %d bytes, want %d", text, got, first)
		}
	}
}

func TestNoErrorHoldsTheToken(t *testing.T) {
	for name, handle := range map[string]http.HandlerFunc{
		"a refusal that quotes": func(w http.ResponseWriter, r *http.Request) {
			_, _ = fmt.Fprintf(w, `{"ok":false,"error_code":404,"description":%q}`, r.URL)
		},
		"a proxy's page": func(w http.ResponseWriter, r *http.Request) { http.Error(w, r.URL.Path, http.StatusBadGateway) },
		"a redirect":     func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, r.URL.Path, http.StatusFound) },
		"a hang-up":      func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"not HTTP": func(w http.ResponseWriter, r *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			_, _ = fmt.Fprintf(conn, "%s\r\n\r\n", r.URL)
			_ = conn.Close()
		},
	} {
		server := httptest.NewServer(handle)
		t.Cleanup(server.Close)
		client := botapi.New(config.Telegram{Token: botapitest.Token, APIURL: config.URL(server.URL)})
		_, pollErr := client.Poll(t.Context(), 0, 0)
		_, sendErr := client.Send(t.Context(), botapi.Outgoing{Chat: "1", Text: "a"})
		for _, err := range []error{pollErr, sendErr, client.Pressed(t.Context(), botapi.Press{ID: "1"})} {
			if err == nil || strings.Contains(fmt.Sprintf("%v %#v", err, err), botapitest.Secret) {
				t.Errorf("%s: got %v", name, err)
			}
		}
	}
}
