// Package releasetest holds files that released versions wrote, and the test that every later
// version opens them whole. Never change or remove a folder in testdata: add one for a new format.
package releasetest
