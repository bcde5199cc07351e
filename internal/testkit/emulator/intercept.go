package emulator

import (
	"encoding/json"
	"net/http"
	"slices"
	"testing"
)

// Interceptor sees a call before an emulator does, and may hold it up. It
// returns nil to let the call go on, or answers in the service's place.
type Interceptor func(call Call, input []byte) *Answer

// Answer is what a service that speaks JSON replies.
type Answer struct {
	Status int
	Output any
}

// Intercept has an interceptor see every call until the test ends.
func (c *Cloud) Intercept(t testing.TB, interceptor Interceptor) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.interceptors = append(c.interceptors, &interceptor)
	t.Cleanup(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.interceptors = slices.DeleteFunc(c.interceptors, func(other *Interceptor) bool { return other == &interceptor })
	})
}

func (c *Cloud) intercepted(w http.ResponseWriter, call Call, input []byte) bool {
	c.mu.Lock()
	interceptors := slices.Clone(c.interceptors)
	c.mu.Unlock()
	for _, interceptor := range interceptors {
		if answer := (*interceptor)(call, input); answer != nil {
			c.record(call, answer.Status)
			w.Header().Set("Content-Type", "application/x-amz-json-1.1")
			w.WriteHeader(answer.Status)
			_ = json.NewEncoder(w).Encode(answer.Output) // The caller may have gone.
			return true
		}
	}
	return false
}
