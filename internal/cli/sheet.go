package cli

import (
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/stile-workflows/stile/engine/model"
)

// readSheet reads a file of rows, and turns it into UTF-8 if an encoding is named.
func readSheet(path, encodingName string) (model.File, error) {
	sheet, err := readFile(path)
	switch {
	case err != nil:
		return sheet, err
	case len(sheet.Data) >= maxReadBytes:
		return sheet, refuse("%s is larger than the limit of %d MiB; split it", sheet.Name, maxReadBytes>>20)
	case encodingName == "":
		return sheet, nil
	}
	encoding, err := htmlindex.Get(encodingName)
	if err != nil {
		return sheet, refuse("there is no encoding %q; give one such as windows-1252, windows-1251, shift_jis or utf-16le", encodingName)
	}
	sheet.Data, _, err = transform.Bytes(unicode.BOMOverride(encoding.NewDecoder()), sheet.Data)
	return sheet, err
}
