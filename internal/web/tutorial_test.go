package web

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

var (
	// tutorialPart is a file to save, a command with its output, or a numbered thing to do in the browser.
	tutorialPart = regexp.MustCompile("(?ms)Save this as `([^`]+)`.*?```yaml\n(.*?)```|^```console\n\\$ ([^\n]*)\n(.*?)```|^\\d+\\. ([^\n]*)")
	// browserCue is something to click, to see, or to fill in.
	browserCue = regexp.MustCompile("\\*\\*(.+?)\\*\\*|“(.+?)”|Set `(.+?)` to `(.+?)`")
)

// printed matches output as the tutorial shows it, where an ellipsis is any text.
func printed(shown string) *regexp.Regexp {
	return regexp.MustCompile(`(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(shown)), "…", ".*") + `$`)
}

// TestTutorial does what docs/start/tutorial.md says, and expects what that shows.
func TestTutorial(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	text, err := os.ReadFile("../../docs/start/tutorial.md")
	m.check(err)
	var p *tab
	for _, part := range tutorialPart.FindAllStringSubmatch(string(text), -1) {
		switch file, content, command, output, instruction := part[1], part[2], part[3], part[4], part[5]; {
		case file != "":
			m.write(file, content)
		case command == "stile ui":
			p = openTab(t, m.start(command, printed(output)))
		case command != "":
			if got := m.exits(0, command); !printed(output).MatchString(strings.TrimSpace(got)) {
				t.Fatalf("%s printed\n%s\nbut the tutorial shows\n%s", command, got, output)
			}
		default:
			p.follow(instruction)
		}
	}
	if run := m.exits(0, "stile get report -o json"); strings.Count(run, `"Kept"`) != 3 {
		t.Errorf("the retry did not keep the three counts:\n%s", run)
	}
}

func (p *tab) follow(instruction string) {
	p.t.Helper()
	cues := browserCue.FindAllStringSubmatch(instruction, -1)
	if len(cues) == 0 {
		p.t.Fatalf("there is nothing to do or to see in %q", instruction)
	}
	for _, cue := range cues {
		switch control, text, field, value := cue[1], cue[2], cue[3], cue[4]; {
		case control != "":
			p.click("a, button, .name:not(td)", control)
		case text != "":
			p.sees("main", text)
		default:
			p.fill(field, value)
		}
	}
}
