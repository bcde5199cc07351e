package cli

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/stile-workflows/stile/internal/home/laptop/serve"
	"github.com/stile-workflows/stile/internal/web"
)

func (a *app) uiCommand() *cobra.Command {
	var port uint16
	command := &cobra.Command{
		Use:   "ui",
		Short: "Show runs in a browser",
		Long: `Serve the web page on loopback until Ctrl-C, and print the address to open. It shows the runs
on this machine or, with --endpoint, those of a server or a stack, using your credentials.
Whoever has the address can do what you can. A run that you retry outlives this command.`,
		Example: `  stile ui
  stile ui --endpoint https://a1b2c3.execute-api.eu-west-1.amazonaws.com`,
		Args: arguments, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, _ []string) error { return a.ui(command.Context(), port) },
	}
	command.Flags().Uint16Var(&port, "port", 0, "listen at this `PORT` instead of a free one")
	return command
}

func (a *app) ui(ctx context.Context, port uint16) error {
	if _, err := a.place().openDetached(); err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(int(port))))
	if err != nil {
		return fmt.Errorf("%w; choose another port with --port", err)
	}
	ctx, release := untilInterrupted(ctx)
	defer release()
	access := serve.Access{Token: rand.Text(), User: userName()}
	a.out.Print(web.Address("http://"+listener.Addr().String(), access.Token))
	a.err.Note("open this address in a browser; Ctrl-C stops serving it")
	return serve.Page(ctx, listener, access, a.place().routes())
}
