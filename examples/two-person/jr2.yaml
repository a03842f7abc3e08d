name: two-person

callers:
  issuers:
    - issuer: https://staff.example.com
      audience: jr2
      login: true
      groups:
        finance: &finance { start: [payment], read: [payment], answer: [payment] }
    - issuer: https://partners.example.com
      audience: jr2
      login: true
      groups:
        finance: *finance

  # Whoever has several ids must be listed, or each id counts as a person of its own.
  people:
    clerk-1:
      ids: ["https://staff.example.com:s-101", "https://partners.example.com:p-7"]
    approver-1:
      ids: ["https://staff.example.com:s-102", "https://partners.example.com:p-8"]
