//go:build !unix

package native

// announce has nothing to do. On Windows, Node opens an encrypted database in a mode that shares it with nobody.
func announce(string, bool) (release func(), err error) { return func() {}, nil }

// sharedWithNode need not know, since on Windows closing one descriptor ends no lock of another.
func sharedWithNode(string) bool { return false }
