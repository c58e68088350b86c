package config

import (
	"net/url"
	"slices"
	"strings"
)

// finishAlerting adds what the command line says about alerts, and gives each mistake its line.
func (f *Flags) finishAlerting(at place, a *Alerting) {
	runbooksGiven := at.key("runbook_url").given()
	switch site, ofDaemon := strings.CutSuffix(strings.TrimRight(a.RunbookURL, "/"), runbooksPath); {
	case f.Web.ExternalURL != "":
		a.SiteURL, a.SiteAssumed = f.Web.ExternalURL, false
	case f.Web.ownURL != "":
		a.SiteURL = f.Web.ownURL
	case runbooksGiven && ofDaemon:
		a.SiteURL = site
	}
	if !runbooksGiven {
		a.RunbookURL = a.SiteURL + runbooksPath
	}
	list := at.key("alertmanagers")
	for _, address := range f.alertmanagers {
		// A repeated flag is the usual form. A comma splits only before a scheme, as a password may hold one.
		for address := range strings.SplitSeq(strings.NewReplacer(",http", "\nhttp", ", http", "\nhttp").Replace(address), "\n") {
			if address != "" && !slices.ContainsFunc(a.Alertmanagers, func(known Alertmanager) bool { return known.URL == address }) {
				at.origins[list.index(len(a.Alertmanagers)).path] = origin{flag: "alertmanager.url"}
				a.Alertmanagers = append(a.Alertmanagers, Alertmanager{URL: address})
			}
		}
	}
	for i := range a.Alertmanagers {
		a.Alertmanagers[i].finish(list.index(i))
	}
	at.complain(a.Validate())
	a.written = &report{file: at.file, origins: at.origins}
}

// complain records each line of an error, which begins with the path of its setting.
func (r *report) complain(err error) {
	if err == nil {
		return
	}
	unread := r.problems
	for line := range strings.SplitSeq(err.Error(), "\n") {
		path, complaint, _ := strings.Cut(line, " ")
		// A key that could not be read is left empty, and its section incomplete, which is no second mistake.
		if !slices.ContainsFunc(unread, func(known problem) bool { return strings.HasPrefix(known.path+".", path+".") }) {
			place{r, path}.failf("%s", complaint)
		}
	}
}

// Locate adds the file and line to each line of an error that begins with the path of a setting.
func (a Alerting) Locate(err error) error {
	if a.written == nil || a.written.file == "" {
		return err
	}
	located := *a.written
	located.complain(err)
	return located.err()
}

// finish moves a login out of the URL, where it could be printed, and checks the files.
func (am *Alertmanager) finish(at place) {
	if u, err := url.Parse(am.URL); err == nil && u.User != nil {
		if am.Username != "" || !am.Password.IsZero() {
			at.key("url").failf("the login is given both in the URL and beside it: keep one")
		}
		am.Username = u.User.Username()
		if password, ok := u.User.Password(); ok {
			am.Password = SecretValue(password)
		}
		u.User = nil
		am.URL = u.String()
	} else if strings.Contains(am.URL, "@") && strings.Contains(am.URL, "://") {
		at.key("url").failf("%q may hold a login with special characters: percent-encode them, or use username and password in the file", Redact(am.URL))
	}
	at.key("password").checkSecret(am.Password)
	at.key("bearer_token").checkSecret(Secret(am.BearerToken))
	at.key("tls").checkTLS(am.TLS)
}
