// Package gogit checks out repositories without the git program, which most images lack.
// Only the agent on Fargate links it, since it would slow every function's start.
package gogit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/transport"

	"github.com/stile-workflows/stile/internal/executor/artifact"
)

// fetchedRef holds a revision that a clone lacks.
const fetchedRef = "refs/stile/revision"

// CheckOut is an artifact.Config's Git.
func CheckOut(ctx context.Context, c artifact.Checkout) error {
	leave, err := connect(c)
	if err != nil {
		return err
	}
	defer leave()
	repository, err := clone(ctx, c)
	if isMissing(err) {
		return fmt.Errorf("%w: git: %w", artifact.ErrNotFound, err)
	} else if err != nil {
		return fmt.Errorf("git: %w", err)
	}
	if c.DisableSubmodules {
		return nil
	}
	if err := updateSubmodules(ctx, repository); err != nil {
		return fmt.Errorf("git submodule: %w", err)
	}
	return nil
}

func isMissing(err error) bool {
	return slices.ContainsFunc([]error{transport.ErrRepositoryNotFound, plumbing.ErrReferenceNotFound, git.NoMatchingRefSpecError{}},
		func(missing error) bool { return errors.Is(err, missing) })
}

func clone(ctx context.Context, c artifact.Checkout) (*git.Repository, error) {
	options := &git.CloneOptions{URL: c.Repo, Depth: c.Depth, SingleBranch: c.SingleBranch}
	if c.Branch != "" {
		options.ReferenceName = plumbing.NewBranchReferenceName(strings.TrimPrefix(c.Branch, "refs/heads/"))
	}
	repository, err := git.PlainCloneContext(ctx, c.Dest, false, options)
	if err == nil && len(c.Fetch) > 0 {
		err = fetch(ctx, repository, options.Depth, c.Fetch...)
	}
	if err == nil && c.Revision != "" {
		err = moveTo(ctx, repository, options.Depth, c.Revision)
	}
	return repository, err
}

func fetch(ctx context.Context, repository *git.Repository, depth int, refspecs ...string) error {
	options := &git.FetchOptions{Depth: depth}
	for _, refspec := range refspecs {
		if !strings.Contains(refspec, ":") {
			refspec = "+" + strings.TrimPrefix(refspec, "+") + ":" + fetchedRef
		}
		options.RefSpecs = append(options.RefSpecs, config.RefSpec(refspec))
	}
	if err := repository.FetchContext(ctx, options); !errors.Is(err, git.NoErrAlreadyUpToDate) {
		return err
	}
	return nil
}

// moveTo checks out a branch under its name, as git does, and any other revision by its commit.
func moveTo(ctx context.Context, repository *git.Repository, depth int, revision string) error {
	tree, err := repository.Worktree()
	if err != nil {
		return err
	}
	branch := plumbing.NewBranchReferenceName(revision)
	if _, err := repository.Reference(branch, true); err == nil {
		return tree.Checkout(&git.CheckoutOptions{Branch: branch, Force: true})
	}
	if commit, err := repository.ResolveRevision(plumbing.Revision(revision)); err == nil {
		return tree.Checkout(&git.CheckoutOptions{Hash: *commit, Force: true})
	}
	if remote, err := repository.Reference(plumbing.NewRemoteReferenceName(git.DefaultRemoteName, revision), true); err == nil {
		return tree.Checkout(&git.CheckoutOptions{Branch: branch, Hash: remote.Hash(), Create: true, Force: true})
	}
	// A clone lacks other kinds of ref, and the commits beyond its depth.
	if err := fetch(ctx, repository, depth, revision); err != nil {
		return err
	}
	commit, err := repository.ResolveRevision(fetchedRef)
	if err != nil {
		return err
	}
	return tree.Checkout(&git.CheckoutOptions{Hash: *commit, Force: true})
}

func updateSubmodules(ctx context.Context, repository *git.Repository) error {
	tree, err := repository.Worktree()
	if err != nil {
		return err
	}
	submodules, err := tree.Submodules()
	if err != nil {
		return err
	}
	return submodules.UpdateContext(ctx, &git.SubmoduleUpdateOptions{Init: true, RecurseSubmodules: git.DefaultSubmoduleRecursionDepth})
}
