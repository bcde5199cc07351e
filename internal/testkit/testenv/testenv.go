// Package testenv prepares the surroundings of tests.
package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
)

// Missing skips the test for want of something, or fails it when CI is set, so
// that no test passes there by not running.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	message := fmt.Sprintf(format, args...)
	if os.Getenv("CI") != "" {
		t.Fatal(message)
	}
	t.Skip(message)
}

// Tool returns the path of a program that the test needs.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "this test needs %s, which is not on the PATH", name)
	}
	return path
}

// AWSVariables keep every AWS client at a loopback endpoint, with dummy keys.
func AWSVariables(endpoint string) map[string]string {
	return map[string]string{
		"AWS_ENDPOINT_URL":            endpoint,
		"AWS_REGION":                  "us-east-1",
		"AWS_ACCESS_KEY_ID":           "test",
		"AWS_SECRET_ACCESS_KEY":       "test",
		"AWS_SESSION_TOKEN":           "",
		"AWS_PROFILE":                 "",
		"AWS_CA_BUNDLE":               "",
		"AWS_CONFIG_FILE":             os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"AWS_EC2_METADATA_DISABLED":   "true",
	}
}

// UseAWS sets AWSVariables for the length of the test.
func UseAWS(t testing.TB, endpoint string) {
	t.Helper()
	for name, value := range AWSVariables(endpoint) {
		t.Setenv(name, value)
	}
}
