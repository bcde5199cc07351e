// Package docs_test checks that the manual's links, and the pages that Go source names, exist.
package docs_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	repository = os.DirFS("..")

	code        = regexp.MustCompile("(?ms)^```.*?^```")
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
	pageName    = regexp.MustCompile(`\bdocs/[\w./-]+\.(?:md|json|png)(?:#[\w-]+)?`)
)

func TestLinksLeadSomewhere(t *testing.T) {
	for _, page := range files(t, ".md") {
		for _, target := range links(t, page) {
			checkExists(t, page, target)
		}
	}
}

func TestSourceNamesPagesThatExist(t *testing.T) {
	for _, file := range files(t, ".go") {
		for _, target := range pageName.FindAllString(read(t, file), -1) {
			checkExists(t, file, target)
		}
	}
}

func TestIndexLinksEveryPage(t *testing.T) {
	const index = "docs/README.md"
	linked := links(t, index)
	for _, page := range files(t, ".md") {
		if strings.HasPrefix(page, "docs/") && page != index && !slices.Contains(linked, page) {
			t.Errorf("%s has no link to %s", index, page)
		}
	}
}

// checkExists takes a path from the top of the repository, with or without an anchor.
func checkExists(t *testing.T, from, target string) {
	t.Helper()
	file, anchor, _ := strings.Cut(target, "#")
	if _, err := fs.Stat(repository, file); err != nil {
		t.Errorf("%s refers to %s, which does not exist", from, file)
	} else if anchor != "" && !slices.Contains(anchors(t, file), anchor) {
		t.Errorf("%s refers to %s, but that page has no such heading", from, target)
	}
}

// links returns a page's relative links, as paths from the top of the repository.
func links(t *testing.T, page string) (targets []string) {
	for _, match := range link.FindAllStringSubmatch(prose(t, page), -1) {
		switch target := match[1]; {
		case strings.HasPrefix(target, "#"):
			targets = append(targets, page+target)
		case !strings.Contains(target, "://"):
			targets = append(targets, path.Join(path.Dir(page), target))
		}
	}
	return targets
}

// anchors returns those that GitHub gives a page's headings.
func anchors(t *testing.T, page string) (names []string) {
	for _, match := range heading.FindAllStringSubmatch(prose(t, page), -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(match[1]), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}

func prose(t *testing.T, page string) string { return code.ReplaceAllString(read(t, page), "") }

func read(t *testing.T, file string) string {
	t.Helper()
	text, err := fs.ReadFile(repository, file)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// files returns the project's own files with an extension: none that was built or installed, and no test's data.
func files(t *testing.T, extension string) (names []string) {
	t.Helper()
	foreign := []string{".git", ".tools", "cdk.out", "dist", "node_modules", "testdata"}
	err := fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains(foreign, entry.Name()):
			return fs.SkipDir
		case !entry.IsDir() && path.Ext(name) == extension:
			names = append(names, name)
		}
		return nil
	})
	if err != nil || len(names) == 0 {
		t.Fatalf("found no %s files: %v", extension, err)
	}
	return names
}
