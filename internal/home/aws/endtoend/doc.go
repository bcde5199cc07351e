// Package endtoend tests the deployed stack on emulators. Run it with make test-aws.
package endtoend
