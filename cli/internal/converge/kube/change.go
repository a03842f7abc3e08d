package kube

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// manager is who the server says owns the fields that jr2 applies.
const manager = "jr2"

func (c *Cluster) applyWith(ctx context.Context, o *object, options metav1.ApplyOptions) (*object, error) {
	resource, err := c.resource(ctx, refOf(o))
	if err != nil {
		return nil, err
	}
	applied, err := resource.Apply(ctx, o.GetName(), o, options)
	switch {
	case apierrors.IsConflict(err):
		return nil, fmt.Errorf("someone else has changed the %s: %w\nPut their change in the Instance's patches, or give --force to undo it", refOf(o), err)
	case err != nil:
		return nil, fmt.Errorf("apply the %s: %w", refOf(o), err)
	}
	return applied, nil
}

// apply is a server-side apply. With force it takes the fields that others have set.
func (c *Cluster) apply(ctx context.Context, o *object, force bool) error {
	_, err := c.applyWith(ctx, o, metav1.ApplyOptions{FieldManager: manager, Force: force})
	return err
}

// preview says in a line what apply would do, which holds no value, or returns "" for nothing.
func (c *Cluster) preview(ctx context.Context, o *object, force bool) (string, error) {
	live, err := c.get(ctx, refOf(o))
	if err != nil || live == nil {
		return "create " + refOf(o).String(), err
	}
	if live.GetDeletionTimestamp() != nil {
		return "", fmt.Errorf("the %s is still being deleted: try again once it has gone", refOf(o))
	}
	next, err := c.applyWith(ctx, o, metav1.ApplyOptions{FieldManager: manager, Force: force, DryRun: []string{metav1.DryRunAll}})
	if err != nil {
		return "", err
	}
	paths := differences("", settled(live), settled(next))
	if len(paths) == 0 {
		return "", nil
	}
	const most = 4
	if len(paths) > most {
		paths = append(paths[:most], fmt.Sprintf("and %d more", len(paths)-most))
	}
	return fmt.Sprintf("update %s: %s", refOf(o), strings.Join(paths, ", ")), nil
}

// settled returns o without what the server and its controllers keep changing.
func settled(o *object) map[string]any {
	fields := maps.Clone(o.Object)
	delete(fields, "status")
	fields["metadata"] = map[string]any{"labels": o.GetLabels(), "annotations": o.GetAnnotations()}
	return fields
}

// differences lists the paths at which a and b differ.
func differences(path string, a, b any) (paths []string) {
	aMap, aIsMap := a.(map[string]any)
	bMap, bIsMap := b.(map[string]any)
	aList, _ := a.([]any)
	bList, _ := b.([]any)
	switch {
	case reflect.DeepEqual(a, b):
	case aIsMap && bIsMap:
		both := maps.Clone(aMap)
		maps.Copy(both, bMap)
		for _, key := range slices.Sorted(maps.Keys(both)) {
			paths = append(paths, differences(strings.TrimPrefix(path+"."+key, "."), aMap[key], bMap[key])...)
		}
	case len(aList) == len(bList) && len(aList) > 0:
		for i := range aList {
			paths = append(paths, differences(fmt.Sprintf("%s[%d]", path, i), aList[i], bList[i])...)
		}
	default:
		paths = []string{path}
	}
	return paths
}
