// Package userfile reads and writes users' files: text as editors and
// spreadsheets really save it, input at any offset, output whole or not at all.
package userfile
