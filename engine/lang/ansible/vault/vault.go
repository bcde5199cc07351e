// Package vault recognizes what Ansible Vault has encrypted. Ansible would decrypt
// it as it read it. stile cannot, and must never take it for the plain text.
//
// It is not promised to other modules: use package engine.
package vault

import (
	"fmt"
	"strings"
)

// Header starts an encrypted file or value.
const Header = "$ANSIBLE_VAULT;"

// Encrypted reports whether a file or a value is ciphertext.
func Encrypted[T string | []byte](content T) bool {
	const mostBlanks = 64
	start := string(content[:min(len(content), mostBlanks+len(Header))])
	return strings.HasPrefix(strings.TrimLeft(start, "\uFEFF \t\r\n"), Header)
}

// Refuse is the error for a file that is Encrypted.
func Refuse(file string) error {
	return fmt.Errorf("%s is encrypted, and Ansible Vault is not supported; decrypt it first, with ansible-vault decrypt", file)
}
