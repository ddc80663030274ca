// Package releasetest holds files that released versions wrote, and the test that every later
// version opens them whole. Never change or remove a folder in testdata: add one for a new format.
// Until a release has the newest format, this writes its folder anew:
//
//	go test ./store/releasetest -run Writing -write
//
// e2e/upgrade has what releases left in browsers, Durable Objects and Node.
package releasetest
