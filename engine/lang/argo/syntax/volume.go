package syntax

import (
	"strings"

	"github.com/stile-workflows/stile/engine/lang/document"
)

// Mount places a volume in a container.
type Mount struct {
	document.Place
	Name        text    `key:"name"`
	MountPath   text    `key:"mountPath"`
	SubPath     text    `key:"subPath"`
	ReadOnly    bool    `key:"readOnly"`
	SubPathExpr text    `key:"subPathExpr"`
	_           ignored `key:"mountPropagation recursiveReadOnly"`
}

// Volume is a folder that containers may mount.
type Volume struct {
	document.Place
	Name        text             `key:"name"`
	EmptyDir    *EmptyDir        `key:"emptyDir"`
	Secret      *SecretVolume    `key:"secret"`
	ConfigMap   *ConfigMapVolume `key:"configMap"`
	Projected   *ProjectedVolume `key:"projected"`
	DownwardAPI *FieldsVolume    `key:"downwardAPI"`
	Ephemeral   *EphemeralVolume `key:"ephemeral"`
	Claim       *ClaimRef        `key:"persistentVolumeClaim"`
	HostPath    *HostPath        `key:"hostPath"`
	// Foreign is a kind that only a cluster has. It is refused if it is mounted.
	Foreign anything `key:"awsElasticBlockStore azureDisk azureFile cephfs cinder csi fc flexVolume flocker gcePersistentDisk gitRepo glusterfs image iscsi nfs photonPersistentDisk portworxVolume quobyte rbd scaleIO storageos vsphereVolume"`
}

// EmptyDir is a scratch folder of one step.
type EmptyDir struct {
	_ ignored `key:"medium sizeLimit"`
}

// SecretVolume holds a file for each key of a secret.
type SecretVolume struct {
	Name text `key:"secretName"`
	KeyFiles
}

// ConfigMapVolume holds a file for each key of a ConfigMap.
type ConfigMapVolume struct {
	Name text `key:"name"`
	KeyFiles
}

// KeyFiles says which keys become files.
type KeyFiles struct {
	document.Place
	Items       []KeyFile `key:"items"`
	Optional    bool      `key:"optional"`
	DefaultMode *int      `key:"defaultMode"`
}

// KeyFile places one key.
type KeyFile struct {
	Key  text `key:"key"`
	Path text `key:"path"`
	Mode *int `key:"mode"`
}

// ProjectedVolume holds the files of several sources.
type ProjectedVolume struct {
	Sources     []Projection `key:"sources"`
	DefaultMode *int         `key:"defaultMode"`
}

// Projection is one source of a ProjectedVolume.
type Projection struct {
	document.Place
	Secret      *ConfigMapVolume `key:"secret"`
	ConfigMap   *ConfigMapVolume `key:"configMap"`
	DownwardAPI *FieldsVolume    `key:"downwardAPI"`
	// Foreign is what only a cluster can issue. It is refused if it is mounted.
	Foreign anything `key:"serviceAccountToken clusterTrustBundle podCertificate"`
}

// FieldsVolume holds a file for each of some fields of the pod.
type FieldsVolume struct {
	Items       []FieldFile `key:"items"`
	DefaultMode *int        `key:"defaultMode"`
}

// FieldFile places one field.
type FieldFile struct {
	Path     text         `key:"path"`
	Field    *FieldRef    `key:"fieldRef"`
	Resource *ResourceRef `key:"resourceFieldRef"`
	Mode     *int         `key:"mode"`
}

// EphemeralVolume is a scratch folder of one step, like an EmptyDir.
type EphemeralVolume struct {
	Template VolumeClaim `key:"volumeClaimTemplate"`
}

// ClaimRef names a volume that outlasts runs.
type ClaimRef struct {
	document.Place
	Name     text `key:"claimName"`
	ReadOnly bool `key:"readOnly"`
}

// HostPath names a place on a cluster's node.
type HostPath struct {
	document.Place
	Path text `key:"path"`
	Type text `key:"type"`
}

// VolumeClaim is a scratch folder of the whole run.
type VolumeClaim struct {
	document.Place
	Metadata Metadata `key:"metadata"`
	_        anything `key:"apiVersion kind spec status"`
}

// IsVolumeKind reports whether a key of a Volume gives its kind.
func IsVolumeKind(key string) bool {
	return !strings.EqualFold(key, "name") && document.Takes[Volume](key)
}
