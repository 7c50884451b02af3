package diffeq_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	exampleFunc = regexp.MustCompile(`(?ms)^func Example\w*\(\) \{$.*?^\}$`)
	goBlock     = regexp.MustCompile("(?ms)^```go$(.*?)^```$")
	exampleName = regexp.MustCompile("\\b(Example[A-Z_]\\w*)`")
	programName = regexp.MustCompile(`\b(examples/\w+)`)
	localLink   = regexp.MustCompile(`\]\(([\w./-]+)(?:#[\w-]+)?\)`)
)

// Each block of Go in the manual is an excerpt of an Example function, and so is
// compiled with it. The examples and the files that a page names must exist.
func TestManual(t *testing.T) {
	root := os.DirFS("..")
	read := func(name string) string {
		text, err := fs.ReadFile(root, name)
		require.NoError(t, err)
		return strings.ReplaceAll(string(text), "\r", "")
	}
	squeezed := func(code string) string { return strings.Join(strings.Fields(code), " ") }

	var examples string
	require.NoError(t, fs.WalkDir(root, ".", func(name string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(name, "_test.go") {
			examples += squeezed(strings.Join(exampleFunc.FindAllString(read(name), -1), " "))
		}
		return err
	}))

	pages, err := fs.Glob(root, "docs/*.md")
	require.NoError(t, err)
	blocks := 0
	for _, page := range append(pages, "README.md") {
		text := read(page)
		for _, block := range goBlock.FindAllStringSubmatch(text, -1) {
			assert.True(t, strings.Contains(examples, squeezed(block[1])), "%s has code that is in no Example function:%s", page, block[1])
			blocks++
		}
		for _, name := range exampleName.FindAllStringSubmatch(text, -1) {
			assert.True(t, strings.Contains(examples, "func "+name[1]+"("), "%s names %s", page, name[1])
		}
		for from, pattern := range map[string]*regexp.Regexp{"": programName, path.Dir(page): localLink} {
			for _, file := range pattern.FindAllStringSubmatch(text, -1) {
				_, err := fs.Stat(root, path.Join(from, file[1]))
				assert.NoError(t, err, page)
			}
		}
	}
	require.Positive(t, blocks)
}
