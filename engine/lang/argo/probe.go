package argo

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/stile-workflows/stile/engine/lang/argo/syntax"
	"github.com/stile-workflows/stile/engine/lang/document"
	"github.com/stile-workflows/stile/engine/model"
)

func (s scope) probe(written *syntax.Probe, ports []syntax.Port) *model.Probe {
	if written == nil {
		return nil
	}
	port := func(port document.Scalar) string {
		if i := slices.IndexFunc(ports, func(p syntax.Port) bool { return p.Name.Value == port.Value }); i >= 0 {
			return strconv.Itoa(ports[i].Number)
		}
		return s.count("a port that is not named under ports", port.Text)
	}
	probe := &model.Probe{
		DelaySeconds: written.DelaySeconds, PeriodSeconds: written.PeriodSeconds,
		TimeoutSeconds: written.TimeoutSeconds,
	}
	switch get := written.HTTPGet; {
	case written.Exec != nil:
		probe.Command = each(written.Exec.Command, s.text)
	case get != nil:
		probe.Scheme, probe.Port = strings.ToLower(cmp.Or(get.Scheme.Value, "HTTP")), port(get.Port)
		probe.Path, probe.Headers = s.text(get.Path), each(get.Headers, s.header)
	case written.TCPSocket != nil:
		probe.Port = port(written.TCPSocket.Port)
	case written.GRPC != nil:
		s.report.Refuse(written.GRPC, "a grpc probe", "probe with tcpSocket or exec")
		return nil
	default:
		return nil
	}
	return probe
}

// fatalProbe compiles a probe whose failures stop its container.
func (s scope) fatalProbe(written *syntax.Probe, ports []syntax.Port) *model.Probe {
	probe := s.probe(written, ports)
	if probe != nil {
		s.checkProbeHost(written)
		probe.Failures = written.FailureThreshold
	}
	return probe
}

func (s scope) checkProbeHost(written *syntax.Probe) {
	var host document.Text
	switch {
	case written == nil:
	case written.HTTPGet != nil:
		host = written.HTTPGet.Host
	case written.TCPSocket != nil:
		host = written.TCPSocket.Host
	}
	if !slices.Contains([]string{"", "localhost", loopback}, host.Value) && !host.At.Unsettled() {
		s.report.Refuse(host.At, "a probe of another host", "probe with exec")
	}
}
