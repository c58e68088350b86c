// Package pages tests the status page in Chromium, and its API against the OpenAPI file. Made-up polls go through the real rules,
// so that a test decides what each refresh brings. The browser tests need the build tag full.
package pages
