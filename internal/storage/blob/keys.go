package blob

import (
	"fmt"
	"io/fs"
	"strings"
)

// maxKeyBytes is S3's limit.
const maxKeyBytes = 1024

// CheckKey refuses a key that could name something outside the store.
func CheckKey(key string) error {
	switch {
	case !fs.ValidPath(key) || key == "." || strings.ContainsRune(key, 0):
		return fmt.Errorf(`%q is not a valid blob key: use a relative path in UTF-8 with no empty, "." or ".." part`, key)
	case len(key) > maxKeyBytes:
		return fmt.Errorf("the blob key %.60q... has %d bytes; the limit is %d", key, len(key), maxKeyBytes)
	}
	return nil
}

// CheckPrefix refuses anything but a key and a slash.
func CheckPrefix(prefix string) error {
	key, ok := strings.CutSuffix(prefix, "/")
	if !ok {
		return fmt.Errorf("the blob prefix %q does not end in a slash", prefix)
	}
	return CheckKey(key)
}
