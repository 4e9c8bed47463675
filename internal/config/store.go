package config

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
)

// StoreURL names an object store, in one spelling and with no secret. It is empty for PostgreSQL.
type StoreURL string

var (
	bucketName   = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$`)
	storeOptions = []string{"endpoint", "region", "profile", "credentials"}
)

// UnmarshalText reads a URL. Its errors do not repeat it, since it may hold a password.
func (s *StoreURL) UnmarshalText(text []byte) error {
	u, err := url.Parse(strings.TrimSpace(string(text)))
	switch {
	case len(text) == 0:
		*s = ""
		return nil
	case err != nil || u.Scheme != "file" && u.Scheme != "s3" || u.Opaque != "" || u.Fragment != "":
		return errors.New("must be like file:///var/lib/worldtree/store or s3://BUCKET/PREFIX; leave it out for PostgreSQL")
	case u.User != nil:
		return errors.New("must hold no key; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY instead")
	case u.Scheme == "file" && (u.Host != "" || u.RawQuery != "" || u.Path == ""):
		return errors.New("must have three slashes and then a whole path, such as file:///var/lib/worldtree/store")
	case u.Scheme == "s3":
		if err := checkBucket(u); err != nil {
			return err
		}
	}
	clean := url.URL{Scheme: u.Scheme, Host: u.Host, Path: path.Clean("/" + u.Path), RawQuery: u.Query().Encode()}
	if clean.Host != "" && clean.Path == "/" {
		clean.Path = ""
	}
	*s = StoreURL(strings.NewReplacer("%3A", ":", "%2F", "/").Replace(clean.String()))
	return nil
}

func checkBucket(u *url.URL) error {
	options, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return errors.New("has a query that cannot be read; write it like ?endpoint=https://HOST&region=NAME")
	}
	for _, key := range slices.Sorted(maps.Keys(options)) {
		if !slices.Contains(storeOptions, key) || len(options[key]) > 1 {
			return fmt.Errorf("has the option %.40q; use each of %s at most once", key, strings.Join(storeOptions, ", "))
		}
	}
	endpoint, err := url.Parse(options.Get("endpoint"))
	switch {
	case !bucketName.MatchString(u.Host):
		return errors.New("must begin with a bucket's name, in lower case; name its server with ?endpoint=https://HOST")
	case options.Has("endpoint") && (err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" ||
		endpoint.Host == "" || endpoint.User != nil || strings.Trim(endpoint.Path, "/") != ""):
		return errors.New("must have an endpoint like https://HOST:PORT, with no password or path")
	case options.Has("credentials") && (options.Get("credentials") != "role" || options.Has("profile")):
		return errors.New("takes either credentials=role, for the machine's or the Pod's own, or profile=NAME")
	}
	return nil
}
