package config

import "testing"

func TestAnAddressWithNoHostIsLoopback(t *testing.T) {
	for text, want := range map[string]Address{
		"9464": "127.0.0.1:9464", ":9464": "127.0.0.1:9464", "0.0.0.0:9464": "0.0.0.0:9464", "[::1]:80": "[::1]:80",
		"localhost": "", "0": "", ":70000": "", "host:http": "", "http://localhost:9464": "",
	} {
		var got Address
		if err := got.UnmarshalText([]byte(text)); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}
