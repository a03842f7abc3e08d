vars:
  deployUrl: https://deploy.staging.example.com
  regions: [staging-eu, staging-us]
