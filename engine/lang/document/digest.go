package document

import (
	"crypto/sha256"
	"fmt"
	"io"
)

// Digest tells apart values as they are spelled, whatever their comments and layout. It is stored, so it must not change.
func Digest(nodes []*Node, texts ...string) string {
	hash := sha256.New()
	for _, node := range nodes {
		node.spell(hash)
	}
	fmt.Fprintf(hash, "%q", texts)
	return fmt.Sprintf("%.12x", hash.Sum(nil))
}

func (n *Node) spell(to io.Writer) {
	switch {
	case n == nil || n.Kind == Null:
		fmt.Fprint(to, "null ")
	case n.Kind == List:
		fmt.Fprintf(to, "list %d ", len(n.Items))
		for _, item := range n.Items {
			item.spell(to)
		}
	case n.Kind == Map:
		fmt.Fprintf(to, "map %d ", len(n.Fields))
		for _, field := range n.Fields {
			field.Key.spell(to)
			field.Value.spell(to)
		}
	default:
		fmt.Fprintf(to, "%t %q ", n.Kind == String, n.Written())
	}
}
