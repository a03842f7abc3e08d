package api

import (
	"net/url"
	"time"
)

// ConsolePath starts the path of each of the Console's pages.
const ConsolePath = "/console/"

func consoleFile(path, summary string) *Route {
	return add(Route{Method: "GET", Path: path, Owner: ConsoleAPI, Access: Open, File: true, Summary: summary})
}

// RunPage is the path of the Console's page for a run.
func RunPage(run string) string { return ConsolePath + "runs/" + url.PathEscape(run) }

// OpeningPage is the path of the Console's page for one opening of a Gate.
func OpeningPage(opening string) string { return ConsolePath + "gates/" + url.PathEscape(opening) }

// SignInLinkLifetime is short, since a link is printed to a terminal and stays in a browser's history.
const SignInLinkLifetime = 15 * time.Minute

// SignInLink answers POST /console/links.
type SignInLink struct {
	// Fragment, put after the URL of any page of the Console, signs in the first browser that opens it.
	Fragment  string    `json:"fragment"`
	ExpiresAt time.Time `json:"expiresAt"`
}

// Session answers POST /console/sessions. Token stands for the token that made the link.
type Session struct {
	Token     string    `json:"token"`
	ExpiresAt time.Time `json:"expiresAt"`
}

// LoginOrigins lists the origins that a browser calls to sign a person in.
type LoginOrigins struct {
	Origins []string `json:"origins"`
}

// Reach is the Workflows on which a Caller may do something.
type Reach struct {
	All       bool     `json:"all"`
	Workflows []string `json:"workflows"`
}
