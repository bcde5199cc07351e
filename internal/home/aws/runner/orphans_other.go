//go:build !linux

package runner

// orphans are not looked for. Lambda is Linux; elsewhere the runner runs only in tests.
type orphans struct{}

func watchOrphans() orphans { return orphans{} }
func (orphans) kill()       {}
