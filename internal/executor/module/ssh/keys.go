package ssh

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// signers returns the keys to offer. They work until release is called.
func (p *Pool) signers(t Target, deadline time.Time) (signers []ssh.Signer, release func(), err error) {
	if t.Secret != "" {
		signer, err := ssh.ParsePrivateKey([]byte(strings.ReplaceAll(t.PrivateKey, "\r\n", "\n") + "\n"))
		if err != nil {
			return nil, nil, fmt.Errorf("the privateKey of the secret %q is not a private key without a passphrase", t.Secret)
		}
		return []ssh.Signer{signer}, func() {}, nil
	}
	if t.KeyFile != "" { // As with ssh, other keys may stand in for one that is locked or absent.
		signers, err = readKey(t.KeyFile)
		if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); err != nil && !locked && !errors.Is(err, os.ErrNotExist) {
			return nil, nil, fmt.Errorf("read the key %s: %w", t.KeyFile, err)
		}
	}
	for file := range strings.Lines(t.identities) {
		own, _ := readKey(strings.TrimSpace(file))
		signers = append(signers, own...)
	}
	held, release := p.agentKeys(deadline)
	signers = append(signers, held...)
	if t.KeyFile == "" && p.config.Home != "" {
		for _, name := range []string{"id_ed25519", "id_ecdsa", "id_rsa"} {
			own, _ := readKey(filepath.Join(p.config.Home, ".ssh", name))
			signers = append(signers, own...)
		}
	}
	if len(signers) == 0 {
		release()
		if errors.Is(err, os.ErrNotExist) {
			return nil, nil, fmt.Errorf("read the key %s: %w", t.KeyFile, err)
		}
		return nil, nil, errors.New("there is no key to log in with; set ansible_ssh_private_key_file, " +
			"or add one to the agent with ssh-add, as a key with a passphrase needs")
	}
	return signers, release, nil
}

// readKey returns a key, after its certificate if one lies beside it.
func readKey(path string) ([]ssh.Signer, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	signer, err := ssh.ParsePrivateKey(text)
	if err != nil {
		return nil, err
	}
	text, _ = os.ReadFile(path + "-cert.pub")
	public, _, _, _, _ := ssh.ParseAuthorizedKey(text)
	if certificate, ok := public.(*ssh.Certificate); ok {
		if certified, err := ssh.NewCertSigner(certificate, signer); err == nil {
			return []ssh.Signer{certified, signer}, nil
		}
	}
	return []ssh.Signer{signer}, nil
}

// agentKeys returns none if the agent does not answer, as ssh goes on without one.
func (p *Pool) agentKeys(deadline time.Time) (signers []ssh.Signer, release func()) {
	socket, err := net.Dial("unix", p.config.AgentSocket)
	if err != nil {
		return nil, func() {}
	}
	_ = socket.SetDeadline(deadline)
	signers, _ = agent.NewClient(socket).Signers()
	return signers, func() { _ = socket.Close() }
}
