package main

import (
	"os"

	"github.com/stile-workflows/stile/internal/home/aws/job"
)

// leaveImageSettings makes the agent act as the task's role, whatever profile or keys
// the image has for its own programs. Those get the environment as it was.
func leaveImageSettings() {
	// None of these calls can fail for such names.
	if os.Getenv("SSL_CERT_FILE") == "" { // Those in the image's own folders count too.
		_ = os.Setenv("SSL_CERT_FILE", job.CertificatesPath)
	}
	_ = os.Setenv("AWS_CONFIG_FILE", os.DevNull)
	_ = os.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	unwanted := []string{"AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_WEB_IDENTITY_TOKEN_FILE"}
	if os.Getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") != "" {
		unwanted = append(unwanted, "AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY", "AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY", "AWS_SESSION_TOKEN")
	}
	for _, name := range unwanted {
		_ = os.Unsetenv(name)
	}
}
