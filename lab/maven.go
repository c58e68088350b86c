package lab

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// Connect's runtime brings a web server that no tool of ours uses, and the lab logs through Log4j 2 on every version.
const pomExclusions = `<exclusions>
<exclusion><groupId>org.apache.kafka</groupId><artifactId>connect-runtime</artifactId></exclusion>
<exclusion><groupId>org.slf4j</groupId><artifactId>slf4j-reload4j</artifactId></exclusion>
</exclusions>`

// Resolve fetches Maven artifacts, each given as group:artifact:version, with their
// dependencies, once. It returns the paths of all the jars, sorted. progress may be nil.
func Resolve(ctx context.Context, progress io.Writer, artifacts ...string) ([]string, error) {
	pom, err := pomFor(artifacts)
	if err != nil {
		return nil, err
	}
	_, title, _ := strings.Cut(artifacts[0], ":")
	name := strings.ReplaceAll(title, ":", "-") + "-" + digest(pom)
	dir, err := cached(progress, name, "downloading "+title+" with Maven", func(dir string) error {
		if err := require("mvn", installMaven); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, "pom.xml"), []byte(pom), 0o600); err != nil {
			return err
		}
		mvn := exec.Command("mvn", "--batch-mode", "--quiet", "dependency:copy-dependencies",
			"-DincludeScope=runtime", "-DoutputDirectory="+dir)
		mvn.Dir = dir
		_, err := runToEnd(ctx, mvn)
		return err
	})
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	var jars []string
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".jar" {
			jars = append(jars, filepath.Join(dir, entry.Name()))
		}
	}
	return jars, err
}

func pomFor(artifacts []string) (string, error) {
	if len(artifacts) == 0 {
		return "", fmt.Errorf("no Maven artifact given")
	}
	coordinates := regexp.MustCompile(`^([\w.-]+):([\w.-]+):([\w.-]+)$`)
	var dependencies strings.Builder
	for _, artifact := range artifacts {
		part := coordinates.FindStringSubmatch(artifact)
		if part == nil {
			return "", fmt.Errorf("%q is not a Maven artifact: want group:artifact:version", artifact)
		}
		fmt.Fprintf(&dependencies, "<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version>%s</dependency>\n",
			part[1], part[2], part[3], pomExclusions)
	}
	return `<project xmlns="http://maven.apache.org/POM/4.0.0"><modelVersion>4.0.0</modelVersion>
<groupId>lab</groupId><artifactId>lab</artifactId><version>1</version><packaging>pom</packaging>
<dependencies>` + dependencies.String() + "</dependencies></project>\n", nil
}

// digest names a cache entry after its input, so that a changed input is built afresh.
func digest(input string) string {
	sum := sha256.Sum256([]byte(input))
	return fmt.Sprintf("%x", sum[:4])
}
