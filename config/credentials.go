package config

import (
	"bytes"
	"cmp"

	promconfig "github.com/prometheus/common/config"

	"github.com/inference-exporter/inference_exporter/internal/setting"
	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
)

// loadHTTPClients is loadHTTPClient for every client but the GPU source's.
func (c *Config) loadHTTPClients(root yamlfile.Node, dir string) (err error) {
	const forEngines = "engine_http_client"
	for i, item := range root.Key("targets").Items() {
		err = cmp.Or(err, loadHTTPClient(item.Key("http_client"), c.Targets[i].HTTPClient, dir))
	}
	return cmp.Or(err,
		loadHTTPClient(root.Key("processes").Key(forEngines), orEmpty(c.Processes).EngineHTTPClient, dir),
		loadHTTPClient(root.Key("docker").Key(forEngines), orEmpty(c.Docker).EngineHTTPClient, dir),
		loadHTTPClient(root.Key("file_sd").Key(forEngines), orEmpty(c.FileSD).EngineHTTPClient, dir),
		loadHTTPClient(root.Key("kubernetes").Key(forEngines), orEmpty(c.Kubernetes).EngineHTTPClient, dir),
		loadHTTPClient(root.Key("gpustack").Key("http_client"), orEmpty(c.GPUStack).HTTPClient, dir),
		loadHTTPClient(root.Key("gpustack").Key(forEngines), orEmpty(c.GPUStack).EngineHTTPClient, dir),
	)
}

// loadHTTPClient starts a client's relative paths from dir, and opens every file. The library would not until its first request.
func loadHTTPClient(at yamlfile.Node, client *promconfig.HTTPClientConfig, dir string) error {
	if client == nil {
		return nil
	}
	client.SetDirectory(dir)
	type secretFile struct {
		at   yamlfile.Node
		path string
	}
	files := []secretFile{{at.Key("bearer_token_file"), client.BearerTokenFile}}
	if auth := client.Authorization; auth != nil {
		files = append(files, secretFile{at.Key("authorization").Key("credentials_file"), auth.CredentialsFile})
	}
	if auth := client.BasicAuth; auth != nil {
		files = append(files,
			secretFile{at.Key("basic_auth").Key("username_file"), auth.UsernameFile},
			secretFile{at.Key("basic_auth").Key("password_file"), auth.PasswordFile})
	}
	if auth := client.OAuth2; auth != nil {
		files = append(files,
			secretFile{at.Key("oauth2").Key("client_secret_file"), auth.ClientSecretFile},
			secretFile{at.Key("oauth2").Key("client_certificate_key_file"), auth.ClientCertificateKeyFile})
		if err := checkTLS(at.Key("oauth2").Key("tls_config"), auth.TLSConfig); err != nil {
			return err
		}
	}
	if err := checkTLS(at.Key("tls_config"), client.TLSConfig); err != nil {
		return err
	}
	if client.HTTPHeaders != nil {
		for name, header := range client.HTTPHeaders.Headers {
			for _, path := range header.Files {
				files = append(files, secretFile{at.Key("http_headers").Key(name).Key("files"), path})
			}
		}
	}
	for _, file := range files {
		if file.path == "" {
			continue
		}
		content, err := yamlfile.Read(file.path)
		if err != nil {
			return file.at.Errorf("%w", setting.WithoutPath(err)) // The secret itself may have been typed in place of its path.
		}
		if len(bytes.TrimSpace(content)) == 0 {
			return file.at.Errorf("%s is empty", file.path)
		}
		if bytes.IndexByte(content, 0) >= 0 {
			return file.at.Errorf("%s contains NUL bytes, so it may be UTF-16 text; save it as UTF-8", file.path)
		}
		if len(setting.TrimBOM(content)) < len(content) { // The library reads this file itself, and would keep the mark.
			return file.at.Errorf("%s starts with a byte order mark, which would be sent as part of the secret; save it without one", file.path)
		}
	}
	_, err := promconfig.NewClientFromConfig(*client, "check")
	return at.Wrap(err)
}

// checkTLS opens the files of a client certificate, whose names the library's errors would repeat.
func checkTLS(at yamlfile.Node, settings promconfig.TLSConfig) error {
	open := func(key, path string) error {
		if path == "" {
			return nil
		}
		_, err := yamlfile.Read(path)
		return at.Key(key).Wrap(setting.WithoutPath(err))
	}
	return cmp.Or(open("cert_file", settings.CertFile), open("key_file", settings.KeyFile))
}
