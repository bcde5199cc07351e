package runner

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestAPutIsRepeatedOnlyWhereThatMayHelp(t *testing.T) {
	for _, c := range []struct {
		body     string
		statuses []int
		want     string
	}{
		{"text", []int{503, 500, 200}, `["4 text" "4 text" "4 text"] <nil>`},
		{"", []int{200}, `["0 "] <nil>`}, // S3 refuses a body of unknown length.
		{"text", []int{403}, `["4 text"] stile's bucket answered 403 Forbidden`},
	} {
		var got []string
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			got = append(got, fmt.Sprintf("%d %s", r.ContentLength, body))
			w.WriteHeader(c.statuses[len(got)-1])
		}))
		err := presigned{put: map[string]string{"key": server.URL + "/key?signature"}}.Put(t.Context(), "key", strings.NewReader(c.body))
		server.Close()
		if outcome := fmt.Sprintf("%q %v", got, err); outcome != c.want {
			t.Errorf("with %v: got %s, want %s", c.statuses, outcome, c.want)
		}
	}
}
