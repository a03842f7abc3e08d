vars:
  deployUrl: https://deploy.example.com
  regions: [ap-south, eu-west, us-east]
