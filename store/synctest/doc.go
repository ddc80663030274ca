// Package synctest holds the tests of sync, which need several stores and a network between them.
package synctest
