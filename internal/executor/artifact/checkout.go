package artifact

import (
	"context"
	"net/http"
	"strings"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/secret"
)

// Checkout is a git artifact for a Config's Git to fetch. Its Repo holds no credentials.
type Checkout struct {
	model.GitLocation
	// Username, Password and SSHKey are the values of those that the location names.
	Username, Password, SSHKey string
	// Network must make every connection.
	Network *http.Transport
	Dest    string
}

func (t *transfer) checkOutWithoutProgram(ctx context.Context, l *model.GitLocation, dest string) error {
	login, err := t.gitLogin(ctx, l)
	if err != nil {
		return err
	}
	key, err := secret.ReadLine(ctx, t.secrets, l.SSHKey)
	if err != nil {
		return err
	}
	c := Checkout{
		GitLocation: *l, Username: login.username, Password: login.password, SSHKey: strings.ReplaceAll(key, "\r\n", "\n"),
		Network: t.network, Dest: dest,
	}
	c.Repo = login.repo
	return t.Git(ctx, c)
}
