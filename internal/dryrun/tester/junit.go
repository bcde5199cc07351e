package tester

import (
	"encoding/xml"
	"fmt"
	"strings"
	"time"
)

// Report is how a file's cases went.
type Report struct {
	File    string
	Results []Result
	// Took is on the real clock.
	Took time.Duration
}

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Seconds string      `xml:"time,attr"`
	Cases   []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr"`
	Failure *junitFailure `xml:"failure"`
	Error   *junitFailure `xml:"error"`
}

type junitFailure struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func (c *junitCounts) add(result junitCase) {
	c.Tests++
	if result.Failure != nil {
		c.Failures++
	} else if result.Error != nil {
		c.Errors++
	}
}

// JUnit returns the XML that CI systems read. A case that was Broken is an error, not a failure.
func JUnit(reports []Report) ([]byte, error) {
	var all junitSuites
	for _, report := range reports {
		suite := junitSuite{Name: report.File, Seconds: fmt.Sprintf("%.3f", report.Took.Seconds())}
		for _, result := range report.Results {
			c := junitCaseOf(report.File, result)
			suite.Cases = append(suite.Cases, c)
			suite.add(c)
			all.add(c)
		}
		all.Suites = append(all.Suites, suite)
	}
	text, err := xml.MarshalIndent(all, "", "  ")
	return []byte(xml.Header + string(text) + "\n"), err
}

func junitCaseOf(file string, result Result) junitCase {
	c := junitCase{Name: result.Name, Class: file, File: file}
	if len(result.Failures) == 0 {
		return c
	}
	failure := &junitFailure{}
	failure.Message, _, _ = strings.Cut(result.Failures[0].Message, "\n")
	for _, problem := range result.Failures {
		failure.Text += problem.String() + "\n"
	}
	if result.Broken {
		c.Error = failure
	} else {
		c.Failure = failure
	}
	return c
}
