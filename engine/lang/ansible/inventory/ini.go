package inventory

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/stile-workflows/stile/engine/lang/ansible/jinja"
	"github.com/stile-workflows/stile/engine/lang/document"
	"github.com/stile-workflows/stile/engine/model"
)

var (
	sectionHeader = regexp.MustCompile(`^\[([^:\]\s]+)(?::(\w+))?\]\s*(?:#.*)?$`)
	childLine     = regexp.MustCompile(`^([^:\]\s]+)\s*(?:#.*)?$`)
	beforeComment = regexp.MustCompile(`^(?:"(?:[^"\\]|\\.)*"|'[^']*'|\\.|[^#])*`)
)

func (inv *Inventory) readINI(file model.File) {
	g, section := inv.ungrouped, ""
	// A group that only has variables, or is only named as a child, is a misspelling.
	declared, named := map[string]bool{}, map[string]*document.Node{}
	for name := range inv.groups {
		declared[name] = true
	}
	for i, at := range document.ReadLines(file, &inv.Report) {
		line := strings.TrimSpace(at.Text)
		switch header := sectionHeader.FindStringSubmatch(line); {
		case i == 0 && strings.HasPrefix(line, "#!"):
			inv.Refuse(at, "an inventory script", "save its hosts with: ansible-inventory --list --yaml")
			return
		case line == "" || line[0] == '#' || line[0] == ';':
		case header != nil:
			g, section = inv.group(header[1]), header[2]
			named[g.name], declared[g.name] = at, declared[g.name] || section != "vars"
			if !slices.Contains([]string{"", "hosts", "vars", "children"}, section) {
				inv.Errorf(at, "a section is [%s], [%[1]s:vars] or [%[1]s:children]", g.name)
			}
		case section == "vars":
			inv.addGroupVars(g, inv.assignments([]string{line}, at), at)
		case section == "children" && childLine.MatchString(line):
			child := childLine.FindStringSubmatch(line)[1]
			named[child] = at
			inv.adopt(g, inv.group(child), at)
		case section == "children":
			inv.Errorf(at, "a group's name is expected")
		default:
			inv.readHostLine(g, line, at)
		}
	}
	for name, at := range named {
		if !declared[name] {
			inv.Errorf(at, "the group %q has no section of its own; add [%[1]s]", name)
		}
	}
}

func (inv *Inventory) readHostLine(g *group, line string, at *document.Node) {
	words, err := shellquote.Split(beforeComment.FindString(line))
	if err != nil || len(words) == 0 {
		inv.Errorf(at, "a quote is not closed")
		return
	}
	inv.addHosts(g, words[0], inv.Layer(inv.assignments(words[1:], at), at), at)
}

// assignments reads each value as Python would, if it can: 80 is a number, but true is text.
func (inv *Inventory) assignments(words []string, at *document.Node) *jinja.Dict {
	vars := jinja.NewDict()
	for _, word := range words {
		key, text, found := strings.Cut(word, "=")
		if !found {
			inv.Errorf(at, "NAME=VALUE is expected, not %q", word)
		}
		value, ok := jinja.Literal(strings.TrimSpace(beforeComment.FindString(text)))
		if !ok {
			value = strings.TrimSpace(text)
		}
		vars.Set(strings.TrimSpace(key), value)
	}
	return vars
}
