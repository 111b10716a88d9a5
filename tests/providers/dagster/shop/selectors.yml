selectors:
  - name: downstream
    definition:
      union:
        - method: tag
          value: staging
          children: true
          children_depth: 1
          indirect_selection: cautious
        - customers
        - exclude: [paid]
