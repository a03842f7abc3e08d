import { path, query } from './api/path';

/** The address of each page. */
export const links = {
  home: '/console/',
  signIn: '/console/sign-in',
  inbox: '/console/gates',
  opening: (opening: string) => path`/console/gates/${opening}`,
  workflows: '/console/workflows',
  workflow: (name: string) => path`/console/workflows/${name}`,
  runs: (filter: { workflow?: string; label?: string } = {}) => `/console/runs${query(filter)}`,
  run: (id: string) => path`/console/runs/${id}`,
  hooks: '/console/hooks',
  hook: (name: string) => path`/console/hooks/${name}`,
  audit: (filter: { run?: string } = {}) => `/console/audit${query(filter)}`,
};
