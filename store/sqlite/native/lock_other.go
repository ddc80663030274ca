//go:build !unix

package native

// announce has nothing to do. On Windows, Node opens a database in a mode that shares it with nobody.
func announce(string) (release func(), err error) { return func() {}, nil }
