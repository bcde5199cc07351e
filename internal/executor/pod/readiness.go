package pod

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/secret"
)

// daemonIP is where every daemon listens: in each runtime it shares the host's network.
const daemonIP = "127.0.0.1"

// Kubernetes' defaults, and our first pause: a daemon that is up at once need not wait a whole period.
const (
	defaultProbePeriodSeconds  = 10
	defaultProbeTimeoutSeconds = 1
	firstProbePause            = 20 * time.Millisecond
)

// probeClient, like the kubelet's, trusts any certificate and uses no proxy.
var probeClient = &http.Client{
	Transport:     &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// announce calls ready once every container has started and passed its probes.
func (a *attempt) announce(ctx context.Context, ready func(ip string)) {
	for _, c := range slices.Concat(a.members, a.sidecars) {
		select {
		case <-c.started:
		case <-ctx.Done():
			return
		}
		for _, p := range []*model.Probe{c.Startup, c.Readiness} {
			if p != nil && !a.awaitProbe(ctx, c, p) {
				return
			}
		}
	}
	if ready != nil {
		ready(daemonIP)
	}
}

// awaitProbe logs each new cause of failure, so that a daemon that never gets ready says why.
func (a *attempt) awaitProbe(ctx context.Context, c *container, p *model.Probe) bool {
	const quietTime = 5 * time.Second
	period := seconds(cmp.Or(p.PeriodSeconds, defaultProbePeriodSeconds))
	if !sleep(ctx, seconds(p.DelaySeconds)) {
		return false
	}
	began, logged := time.Now(), ""
	for pause := firstProbePause; ; pause = min(pause*3/2, period) {
		err := a.probeOnce(ctx, c, p)
		if err == nil {
			return true
		}
		if !sleep(ctx, pause) {
			return false
		}
		if time.Since(began) > quietTime && err.Error() != logged {
			logged = err.Error()
			fmt.Fprintln(a.log.Stream(c.Name, true), a.printable("stile: not ready yet: "+logged))
		}
	}
}

func (a *attempt) probeOnce(ctx context.Context, c *container, p *model.Probe) error {
	timeout := seconds(cmp.Or(p.TimeoutSeconds, defaultProbeTimeoutSeconds))
	if len(p.Command) > 0 {
		const startTime = 2 * time.Second // for entering a container
		ctx, cancel := context.WithTimeout(ctx, timeout+startTime)
		defer cancel()
		code, err := c.box.probe(ctx, c.env.expandAll(p.Command))
		if err == nil && (code != 0 || ctx.Err() != nil) {
			err = fmt.Errorf("the probe's command ended with exit code %d", code)
		}
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	address := net.JoinHostPort(daemonIP, p.Port)
	if p.Scheme != "" {
		return a.probeHTTP(ctx, p, address)
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	return conn.Close()
}

func (a *attempt) probeHTTP(ctx context.Context, p *model.Probe, address string) error {
	url := strings.ToLower(p.Scheme) + "://" + address + "/" + strings.TrimPrefix(p.Path, "/")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	if err := secret.SetHeaders(request, a.secrets, p.Headers); err != nil {
		return err
	}
	response, err := probeClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		return errors.New(url + " answers " + response.Status)
	}
	return nil
}

// checkProbe refuses a probe that could never pass.
func checkProbe(p *model.Probe) error {
	if p == nil || len(p.Command) > 0 {
		return nil
	}
	if port, err := strconv.ParseUint(p.Port, 10, 16); err != nil || port == 0 {
		return fmt.Errorf("a probe's port is %q; give a number from 1 to 65535", p.Port)
	}
	return nil
}

func seconds(n int) time.Duration { return time.Duration(n) * time.Second }
