package view

import "github.com/stile-workflows/stile/engine/model"

// host is whom a playbook's task was for. A Retry node has no record, but its attempts do.
func host(n *model.Node) string {
	if record := n.Status.Outputs.Record; record != nil {
		return record.Host
	}
	return ""
}
