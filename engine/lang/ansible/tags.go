package ansible

import (
	"slices"
	"strings"

	"github.com/stile-workflows/stile/engine/lang/ansible/jinja"
	"github.com/stile-workflows/stile/engine/lang/document"
)

// tagsOf adds a node's tags to those that it inherits.
func (c *compiler) tagsOf(n *document.Node, in context) []string {
	tags := slices.Clone(in.tags)
	if at := n.Get("tags"); at != nil {
		value, err := c.static(jinja.FromYAML(at), in.layers)
		if err != nil {
			c.Errorf(at, "tags must be known before the run: %v", err)
		}
		for _, tag := range jinja.Flatten(jinja.Listed(value), 2, true) {
			for name := range strings.SplitSeq(jinja.Encode(tag), ",") {
				tags = append(tags, strings.Trim(name, `" `))
			}
		}
	}
	slices.Sort(tags)
	return slices.Compact(tags)
}

// selects applies --tags and --skip-tags.
func (c *compiler) selects(tags []string) bool {
	only, skip := c.options.Tags, c.options.SkipTags
	tagged, always, never := len(tags) > 0, slices.Contains(tags, "always"), slices.Contains(tags, "never")
	if !tagged {
		tags = []string{"untagged"}
	}
	among := func(names []string) bool {
		return slices.ContainsFunc(tags, func(tag string) bool { return slices.Contains(names, tag) })
	}
	wanted := always || among(only) || !never && (len(only) == 0 || slices.Contains(only, "all") || tagged && slices.Contains(only, "tagged"))
	if slices.Contains(skip, "all") {
		return wanted && always && !slices.Contains(skip, "always")
	}
	return wanted && !among(skip) && (!tagged || !slices.Contains(skip, "tagged"))
}
